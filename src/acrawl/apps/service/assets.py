"""The files of the web page."""

from importlib.resources import files

_MEDIA_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css"}

#: Each file's content and media type, by its path in a URL.
ASSETS = {
    "/" + file.name.removesuffix("index.html"): (file.read_bytes(), kind)
    for file in (files(__package__) / "page").iterdir()
    if (kind := _MEDIA_TYPES.get(file.name.rpartition(".")[2]))
}
