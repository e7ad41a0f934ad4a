"""The HTML report. Each module computes one section, and `page` renders them."""
