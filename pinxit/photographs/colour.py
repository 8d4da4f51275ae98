"""From whatever a file's numbers mean to 8-bit sRGB."""

import hashlib
import io
from collections.abc import Sequence

import imagecodecs
import numpy as np
import pyvips
from PIL import ImageCms

# The channels of each of libvips' interpretations, and the colour space that a profile for it must name.
SPACES = {
    "b-w": (1, b"GRAY"),
    "grey16": (1, b"GRAY"),
    "cmyk": (4, b"CMYK"),
    "labs": (3, b""),
}
RGB = (3, b"RGB ")
ADOBE_RGB = imagecodecs.cms_profile("adobergb")
SRGB_GAMMA = 2.2
# The x and y of white, red, green and blue.
SRGB_CHROMATICITIES = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)


def stated_profile(gamma: float, chromaticities: Sequence[float], is_grey: bool) -> bytes | None:
    """A profile for a colour space that is given in numbers. None if it is sRGB, or they make no sense."""
    is_srgb = abs(gamma - SRGB_GAMMA) < 0.05 and np.allclose(chromaticities, SRGB_CHROMATICITIES, atol=0.002)
    if is_srgb or not 0.9 < gamma < 3 or min(chromaticities[1::2]) <= 0:
        return None
    if is_grey:
        return imagecodecs.cms_profile("gray", gamma=gamma)
    white, *primaries = ((x, y, 1) for x, y in np.reshape(chromaticities, (4, 2)).tolist())
    return imagecodecs.cms_profile("rgb", whitepoint=white, primaries=sum(primaries, ()), gamma=gamma)


def profile_name(profile: bytes | None) -> str:
    """Empty if there is no profile, or it is damaged."""
    if not profile:
        return ""
    try:
        description = ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile.profile_description
    except (OSError, ValueError):
        return ""
    return (description or "").strip() or hashlib.sha256(profile).hexdigest()[:8]


def to_srgb(image: pyvips.Image, profile: bytes | None) -> pyvips.Image:
    """Three bands of 8 bits, and alpha if there is one. A profile that does not fit the pixels is ignored."""
    channels, space = SPACES.get(image.interpretation, RGB)
    colour = image[:channels] if image.bands > channels else image
    name = profile_name(profile)
    if not space:
        # A TIFF's Lab is relative to D50, as a profile's is. libvips' own conversion would assume D65.
        colour = colour.colourspace("lab").icc_export(output_profile="srgb", intent="relative")
    elif profile and name and profile[16:20] == space and name != "sRGB IEC61966-2.1":
        colour = colour.copy()
        colour.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
        colour = colour.icc_transform("srgb", embedded=True, intent="relative", depth=8)
    elif space == b"CMYK":
        light = _eight_bits(colour).invert()
        colour = (light[:3] * light[3] / 255).rint().cast("uchar")
    else:
        colour = _eight_bits(colour)
    if colour.bands == 1:
        colour = colour.bandjoin([colour, colour])
    return colour.bandjoin(_eight_bits(image[channels])) if image.bands > channels else colour


def _eight_bits(image: pyvips.Image) -> pyvips.Image:
    if image.format == "short":  # the alpha of 16-bit Lab
        return (image >> 7).cast("uchar")
    return image.cast("uchar", shift=image.format == "ushort")
