"""One module for each page. Each reads a request, calls the library and fills a template."""
