"""The network: a sparse encoder, a transformer readout and a generative head."""
