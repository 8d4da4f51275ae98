"""PNG files that carry the caveat with them."""

import pyvips

from pinxit.wording.caveat import CAVEAT


def png(image: pyvips.Image, description: str, dpi: float = 300) -> bytes:
    """Streams `image`, lightly compressed since a run writes hundreds. `description` must be ASCII."""
    tagged = image.copy(xres=dpi / 25.4, yres=dpi / 25.4)
    tagged.set_type(pyvips.GValue.gstr_type, "png-comment-0-Description", description)
    tagged.set_type(pyvips.GValue.gstr_type, "png-comment-1-Disclaimer", CAVEAT)
    return tagged.pngsave_buffer(compression=1, filter="up")
