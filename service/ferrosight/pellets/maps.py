"""The maps that the star-polygon network returns: one cell for every STRIDE_PX pixels, in these channels."""

from ferrosight.pellet_classes import PelletClass

STRIDE_PX = 4
SIDE_MULTIPLE_PX = 16  # the network halves its input four times
MEAN_LEVEL, LEVELS_PER_SPREAD = 128, 12  # the model's input is the normalised luminance in 8 bits
RAYS = 32
TYPICAL_RADIUS_PX = 10.0

SCORE = 0  # logit of the object probability
OFFSET = 1  # x and y from the cell to the centre of the whole outline, in typical radii
VISIBLE = 3  # share of the outline that shows
SOLIDITY = 4  # log of the volume-equivalent over the area-equivalent diameter
DOUBT = 5  # log of the relative size error that the network expects of itself
CLASS = 6  # a logit for each PelletClass
RAY = CLASS + len(PelletClass)  # log of each ray's length in typical radii, clockwise from the x axis
FOREGROUND = RAY + RAYS  # logit: pellets cover the cell
FOREIGN = FOREGROUND + 1  # logit: rubble or grit covers the cell
CHANNELS = FOREIGN + 1

CELL_CENTRE_PX = (STRIDE_PX - 1) / 2
