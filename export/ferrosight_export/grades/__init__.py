"""Train the model that gives a picture of scrap its grade."""
