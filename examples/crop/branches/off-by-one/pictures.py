"""Usage: pictures.py COMMAND ARGUMENT...  Prints the size of the image it writes."""

import json
import sys

import png


def save(rows, target):
    png.write(target, rows)
    print(json.dumps({"width": len(rows[0]), "height": len(rows)}))


def blank(target):
    save([[(0, 128, 128)] * 64] * 48, target)


def crop(source, target, *region):
    x, y, width, height = map(int, region)
    save([row[x + 1 : x + width + 1] for row in png.read(source)[y : y + height]], target)


COMMANDS = {"blank": blank, "crop": crop}

if sys.argv[1] not in COMMANDS:
    sys.exit(__doc__)
COMMANDS[sys.argv[1]](*sys.argv[2:])
