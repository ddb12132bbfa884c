"""The winner as a model: saving it, finding it, predicting with it and serving it."""
