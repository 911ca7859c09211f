"""Usage: pictures.py COMMAND ARGUMENT...  Prints the size of the image it writes."""

import json
import sys

from PIL import Image


def save(image, target):
    image.save(target)
    print(json.dumps({"width": image.width, "height": image.height}))


def blank(target):
    save(Image.new("RGB", (64, 48), "teal"), target)


COMMANDS = {"blank": blank}

if sys.argv[1] not in COMMANDS:
    sys.exit(__doc__)
COMMANDS[sys.argv[1]](*sys.argv[2:])
