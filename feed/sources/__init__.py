"""Other sites that count their own items here. docs/sources.md explains them."""
