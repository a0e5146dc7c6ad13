"""Python in process, beside torchvision. `./run bench-python` runs it."""
