"""Words as large as the terminal allows, to be read from across a room."""

import textwrap
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_BLOCKS = np.array([" ", "▀", "▄", "█"])  # a character is two square pixels


@lru_cache(1)  # the recorder asks twice a second, and the words change far less often
def banner(words: str, columns: int, rows: int) -> str:
    size = np.array([columns, 2 * rows])
    wrappings = (textwrap.fill(words.upper(), width, break_long_words=False) for width in range(1, len(words) + 1))
    drawings = [_drawn(text) for text in dict.fromkeys(wrappings)]
    drawing = max(drawings, key=lambda each: min(size / each.size))
    width, height = (np.array(drawing.size) * min(size / drawing.size)).clip(1).astype(int).tolist()
    canvas = Image.new("L", (columns, 2 * rows))
    canvas.paste(drawing.resize((width, height)), ((columns - width) // 2, (2 * rows - height) // 2))
    is_lit = np.asarray(canvas) > 110
    return "\n".join(map("".join, _BLOCKS[is_lit[::2] + 2 * is_lit[1::2]]))


def _drawn(text: str) -> Image.Image:
    image = Image.new("L", (48 * len(text), 64 * (text.count("\n") + 1)))
    ImageDraw.Draw(image).text((4, 0), text, 255, ImageFont.load_default(48), align="center", stroke_width=1)
    return image.crop(image.getbbox())
