from .api.building import build as build
from .api.building import load as load
from .api.building import stream as stream
from .api.evaluating import evaluate as evaluate
from .api.evaluating import report as report
from .api.publishing import export as export
from .api.publishing import push as push
from .api.publishing import verify as verify
from .dataset.columns import ID as ID
from .dataset.columns import KEY as KEY
from .dataset.columns import Column as Column
from .errors import InputError as InputError
from .errors import TrompeError as TrompeError
from .evaluation.observers.base import Observer as Observer
from .generators.base import Generator as Generator
from .generators.base import RowRenderer as RowRenderer
from .generators.illusion.recipes.base import Recipe as Recipe
from .generators.illusion.recipes.base import RowPainter as RowPainter
from .generators.slant.patterns import Elements as Elements
from .generators.slant.patterns import Raster as Raster
from .generators.slant.textures.base import Texture as Texture
from .registry import register as register

__version__: str
