"""One module for each method or family; `registry` lists them."""
