from tests.evaluation import fixtures

slant, illusions, server = fixtures.slant, fixtures.illusions, fixtures.server
