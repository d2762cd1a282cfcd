"""The coordinator, and the driver, meter, gate and writer behind it."""
