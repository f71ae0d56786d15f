import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from ferrosight.errors import InputError
from ferrosight.imaging.luminance import lightness, normalise, rescale, to_grey
from ferrosight.imaging.pictures import decode_picture
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.scenes import picture


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def deep(grey, bits):
    return np.rint(grey * ((2**bits - 1) / 255)).astype(np.uint16)


def rotated(grey, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(Image.fromarray(np.rot90(grey)), kind, exif=exif, **({"quality": 98} if kind == "JPEG" else {}))


FORMS = {
    "grey": lambda g: saved(Image.fromarray(g)),
    "grey with alpha": lambda g: saved(Image.fromarray(g).convert("LA")),
    "RGBA": lambda g: saved(Image.fromarray(g).convert("RGBA")),
    "palette": lambda g: saved(Image.fromarray(g).convert("P")),
    "CMYK JPEG": lambda g: saved(Image.fromarray(g).convert("CMYK"), "JPEG", quality=98),
    "CMYK TIFF": lambda g: saved(Image.fromarray(g).convert("CMYK"), "TIFF"),
    "BMP": lambda g: saved(Image.fromarray(g), "BMP"),
    "16 bits": lambda g: saved(Image.fromarray(deep(g, 16))),
    "12 bits in 16": lambda g: saved(Image.fromarray(deep(g, 12))),
    "10 bits in 16, TIFF": lambda g: saved(Image.fromarray(deep(g, 10)), "TIFF"),
    "big-endian TIFF": lambda g: saved(Image.fromarray(deep(g, 12).astype(">u2")), "TIFF"),
    "12 bits in 16, colour": lambda g: cv2.imencode(".png", np.dstack([deep(g, 12)] * 3))[1].tobytes(),
    "12 bits in 16, colour TIFF": lambda g: cv2.imencode(".tif", np.dstack([deep(g, 12)] * 3))[1].tobytes(),
    "float TIFF": lambda g: saved(Image.fromarray(g.astype(np.float32) / 255), "TIFF"),
    "EXIF JPEG": lambda g: rotated(g, "JPEG"),
    "EXIF PNG": lambda g: rotated(g, "PNG"),
    "EXIF TIFF": lambda g: rotated(g, "TIFF"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_like_the_plain_picture(form):
    plain = picture()
    assert np.abs(to_grey(decode_picture(FORMS[form](plain))).astype(int) - plain).mean() < 1


def png_header(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
        + chunk(b"IDAT", b"")
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"sieve;mass\n", "not a readable picture"),
        (png_header(10_000, 9_500), "80 megapixels"),
        (png_header(60_000, 60_000), "80 megapixels"),
        (png_header(3, 900), "too small"),
    ],
)
def test_the_cause_is_named(content, cause):
    with pytest.raises(InputError, match=cause):
        decode_picture(content)


@given(st.sampled_from(sorted(FORMS)), st.floats(0.01, 0.97))
def test_a_picture_cut_anywhere_is_refused(form, share):
    content = FORMS[form](picture()[:100, :160])
    with pytest.raises(InputError):
        decode_picture(content[: int(share * len(content))])


def test_lightness_is_cielab():
    greys = np.arange(256, dtype=np.uint8)[None]
    expected = cv2.cvtColor(np.dstack([greys] * 3).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[..., 0]
    assert lightness(greys) == pytest.approx(expected, abs=0.25)


def test_normalising_takes_out_a_light_gradient():
    plain = picture()
    shaded = (plain * np.linspace(1 / 3, 1, plain.shape[1])).astype(np.uint8)
    assert np.corrcoef(normalise(plain, 28).ravel(), normalise(shaded, 28).ravel())[0, 1] > 0.99


@given(st.floats(0.1, 2))
def test_rescaling_keeps_things_where_they_are(zoom):
    spot = cv2.circle(np.zeros((300, 400), np.uint8), (250, 100), 40, 255, -1)
    size_px = (round(400 * zoom), round(300 * zoom))
    moments = cv2.moments(rescale(spot, size_px))
    centre_px = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert centre_px == pytest.approx(np.array([250.5, 100.5]) * size_px / (400, 300) - 0.5, abs=0.15)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_jpeg_may_be_padded_but_is_refused_wherever_it_is_cut(progressive, mode):
    noise = Image.fromarray(np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)).convert(mode)
    content = saved(noise, "JPEG", progressive=progressive)
    for whole in (content, content + b"tail", content[:-2] + bytes(40) + content[-2:]):
        assert np.array_equal(decode_picture(whole), Image.open(io.BytesIO(content)))
    for length in range(1, len(content) - 2, 7):
        with pytest.raises(InputError):
            decode_picture(content[:length])


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("restart_rows", [0, 1])
def test_a_jpeg_that_has_lost_its_middle_or_was_closed_early_is_refused(orientation, restart_rows):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = saved(Image.fromarray(picture()), "JPEG", exif=exif, restart_marker_rows=restart_rows)
    half = len(content) // 2
    for damaged in (content[:half] + content[half + 1500 :], content[:half] + content[-2:]):
        with pytest.raises(InputError, match="truncated or damaged"):
            decode_picture(damaged)
