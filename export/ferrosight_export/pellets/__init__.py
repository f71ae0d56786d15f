"""The pellet task: data, network and loss."""
