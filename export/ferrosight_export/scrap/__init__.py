"""Train the model that gives each pixel of a load its class of scrap."""
