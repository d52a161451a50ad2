"""What every picture is made of: the shared look, grids of panels, and labels. It knows no model or result."""
