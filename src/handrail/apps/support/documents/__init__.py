"""From a folder of files to passages that can be searched, and the routes that divide them."""
