"""Known categories: fits that train labels, keywords and example texts steer."""
