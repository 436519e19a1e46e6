"""Print each cable of an SVG from `softhca graph`: its tooltip and colours."""
import sys
from xml.etree import ElementTree

for link in ElementTree.parse(sys.argv[1]).iter("{http://www.w3.org/2000/svg}a"):
    title = link.get("{http://www.w3.org/1999/xlink}title", "")
    if " there, " in title:
        colours = {shape.get(key, "") for shape in link for key in ("fill", "stroke")}
        print(title, *sorted(colours))
