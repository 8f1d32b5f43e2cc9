"""Cards without a camera, which technicians photograph by hand."""
