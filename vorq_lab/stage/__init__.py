"""A live run and its picture, and the widgets that show them."""
