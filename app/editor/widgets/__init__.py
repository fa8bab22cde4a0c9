"""Small widgets that the canvas and the panels share."""
