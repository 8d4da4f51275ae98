"""A picture made ready for the networks, and what is done with the features of its cells."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from pinxit.geometry import Size
from pinxit.methods.method import Picture

RANGE = 10, 224  # to which each channel's 1st and 99th percentiles are stretched
RIM = 0.02  # of the height and the width, on each side
LEAST_RANGE = 32  # of a channel before stretching; less would only make noise of a blank
PLAIN, PLAIN_IF_DARK, DARK = 2.0, 4.5, 28  # grey levels: two standard deviations, and a mean
PASSAGES = 6  # along the side of a square picture
SMOOTHING = 2.5  # cells
BAND, REACH = 2, 7  # rows of cells: those smoothed at a time, and how far they look
COLOUR_SMOOTHING = 25  # Lab units


def stretched(picture: Picture) -> NDArray[np.uint8]:
    """Contrast stretching, channel by channel, which undoes any linear change of exposure or colour cast.

    What is not paint takes the paint's mean colour, or attention would carry it into every cell. For the same
    reason the rim is cut off, where a sliver of frame or margin is so often left. The rest stands for the whole
    picture, so an outermost cell is judged by the paint just inside it.
    """
    down, across = (round(RIM * side) for side in picture.paint.shape)
    inner = np.s_[down : -down or None, across : -across or None]
    if not picture.paint[inner].any():
        inner = np.s_[:, :]
    pixels, paint = picture.pixels[inner].copy(), picture.paint[inner]
    painted = np.flatnonzero(paint)
    sample = pixels.reshape(-1, 3)[painted[:: len(painted) // 100_000 + 1]]
    low, high = np.percentile(sample, [1, 99], axis=0)
    gain = (RANGE[1] - RANGE[0]) / np.maximum(high - low, LEAST_RANGE)
    table = np.clip(np.rint((np.arange(256)[:, None] - low) * gain + RANGE[0]), 0, 255).astype(np.uint8)
    pixels.reshape(-1, 3)[np.flatnonzero(~paint)] = sample.mean(axis=0)
    return np.asarray(cv2.LUT(pixels, table[None]), np.uint8)


def is_plain(pixels: NDArray[np.uint8], grid: Size) -> NDArray[np.bool_]:
    """For each cell, row by row, whether it and its neighbours are too even to show a hand."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    mean, square = (
        cv2.blur(cv2.resize(each, grid, interpolation=cv2.INTER_AREA), (3, 3)) for each in (grey, grey**2)
    )
    return (square - mean**2 < np.where(mean < DARK, PLAIN_IF_DARK, PLAIN) ** 2).ravel()


def smoothed(
    features: NDArray[np.float32], places: NDArray[np.int32], pixels: NDArray[np.uint8], grid: Size
) -> NDArray[np.float32]:
    """Joint bilateral filtering: a cell alone is too noisy to map, so it borrows from near cells of its colour."""
    colours = cv2.cvtColor(
        cv2.resize(pixels, grid, interpolation=cv2.INTER_AREA) / np.float32(255), cv2.COLOR_RGB2Lab
    )
    points = np.hstack([places / SMOOTHING, colours[places[:, 1], places[:, 0]] / COLOUR_SMOOTHING])
    points = (points - points.mean(axis=0)).astype(np.float32)
    halves = (points**2).sum(axis=1) / 2
    rows, blended = places[:, 1], []
    for top in range(0, grid[1], BAND):  # so that cells too far apart to matter are never compared
        own = slice(*np.searchsorted(rows, [top, top + BAND]))
        near = slice(*np.searchsorted(rows, [top - REACH, top + BAND + REACH]))
        exponents = points[own] @ points[near].T - halves[near] - halves[own, None]
        nearness = np.exp(np.maximum(exponents, -30))  # no subnormals
        blended.append(nearness / nearness.sum(axis=1, keepdims=True) @ features[near])
    return np.concatenate(blended)


def departures(centred: NDArray[np.float32], places: NDArray[np.int32], grid: Size) -> NDArray[np.float32]:
    """A row for each passage of one picture, scaled so that rows.T @ rows is the passages' covariance."""
    passages = np.maximum(np.rint(PASSAGES * np.array(grid) / math.sqrt(grid[0] * grid[1])), 1)
    passage = np.unique(places * passages // grid, axis=0, return_inverse=True)[1]
    member = (passage == np.arange(passage.max() + 1)[:, None]).astype(np.float32)
    return member @ centred / np.sqrt(member.sum(axis=1, keepdims=True) * len(centred))
