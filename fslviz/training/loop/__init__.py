"""The training loop, which runs every recipe except `quick`."""
