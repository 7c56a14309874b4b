"""Copy the tenth of an image folder that is most worth training on: python image_subset.py PHOTOS NEW_FOLDER"""

import sys

from adapsne_client import Client, write_exemplars

photos, subset = sys.argv[1:]
with Client() as client:
    write_exemplars(client.sample(photos, keep=0.1), subset, photos)
