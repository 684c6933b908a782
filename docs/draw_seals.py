"""Draws the two pictures of the README: python docs/draw_seals.py"""

import math
import random
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter

SIZE, SHOWN = (1200, 900), (320, 240)


def blob(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """Rounds a polygon by cutting its corners four times."""
    for _ in range(4):
        points = [
            (a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share)
            for a, b in zip(points, [*points[1:], points[0]], strict=True)
            for share in (0.25, 0.75)
        ]
    return points


def animal() -> Image.Image:
    picture = Image.new("RGB", SIZE, "#cfe8f7")
    pen, chance = ImageDraw.Draw(picture), random.Random(1)
    pen.rectangle((0, 430, *SIZE), "#3d86b8")
    pen.polygon(blob([(20, 640), (600, 560), (1190, 640), (1150, 860), (60, 860)]), "#f2f7fa")
    pen.polygon(
        blob([(930, 660), (1000, 520), (1110, 440), (1070, 580), (1180, 560), (1060, 700)]),
        "#5d666e",
    )
    body = [
        (250, 300),
        (480, 280),
        (560, 440),
        (820, 500),
        (1080, 660),
        (800, 760),
        (300, 770),
        (230, 520),
    ]
    pen.polygon(blob(body), "#8b949c")
    pen.polygon(blob([(270, 440), (430, 450), (520, 660), (800, 730), (330, 750)]), "#c3c9cd")
    for _ in range(45):
        x = chance.uniform(520, 900)
        y = chance.uniform(470 + (x - 520) * 0.33, 670)
        pen.ellipse((x, y, x + chance.uniform(10, 22), y + chance.uniform(7, 13)), "#626b73")
    pen.polygon(blob([(460, 600), (560, 640), (680, 810), (520, 790)]), "#5d666e")
    pen.polygon(blob([(300, 660), (350, 740), (160, 800), (200, 730)]), "#5d666e")
    pen.ellipse((215, 170, 505, 440), "#98a1a8")
    for x in (290, 410):
        pen.ellipse((x - 28, 255, x + 28, 315), "#14171a")
        pen.ellipse((x - 14, 265, x + 2, 281), "white")
    for side in (-1, 1):
        pen.ellipse((350 + 36 * side - 44, 335, 350 + 36 * side + 44, 400), "#dde1e4")
        for rise in (-18, 6, 30):
            pen.line(
                (350 + 50 * side, 368 + rise / 3, 350 + 175 * side, 368 + rise * 1.4), "#33383c", 4
            )
    pen.polygon(blob([(310, 320), (390, 320), (350, 375)]), "#14171a")
    return picture


def wax() -> Image.Image:
    picture = Image.new("RGB", SIZE, "#6b4a2f")
    pen, chance = ImageDraw.Draw(picture), random.Random(2)
    pen.rectangle((70, 90, 1130, 810), "#efe2c2")
    for corner in ((70, 90), (1130, 90), (70, 810), (1130, 810)):
        pen.line((*corner, 600, 470), "#c9b68a", 7)

    def ring(radii: list[float]) -> list[tuple[float, float]]:
        turns = (2 * math.pi * at / len(radii) for at in range(len(radii)))
        return [
            (600 + r * math.sin(t), 470 - r * math.cos(t))
            for r, t in zip(radii, turns, strict=True)
        ]

    rim = blob(ring([chance.uniform(225, 275) for _ in range(16)]))
    pen.polygon([(x + 10, y + 14) for x, y in rim], "#a8976d")
    pen.polygon(rim, "#a81c1c")
    pen.ellipse((420, 290, 780, 650), "#8c1414", "#6d0d0d", 14)
    pen.arc((400, 270, 800, 670), 180, 280, "#d9534a", 12)
    for x, y in ring([145] * 28):
        pen.ellipse((x - 7, y - 7, x + 7, y + 7), "#c03a32")
    pen.polygon([(x + 5, y + 6) for x, y in ring([115, 48] * 5)], "#5f0a0a")
    pen.polygon(ring([115, 48] * 5), "#c03a32")
    return picture


if __name__ == "__main__":
    for name, drawn in (("seal", animal()), ("wax", wax())):
        small = drawn.filter(ImageFilter.SMOOTH).resize(SHOWN, Image.Resampling.LANCZOS)
        small.save(Path(__file__).with_name(f"{name}.png"), optimize=True)
