// What a gallery shows, as one object that is kept in the URL.

const MAX_PAGE = 10_000_000;

/** `where` has the filters, `row` the open row's number, and `marked` has SUBSET/ID for each mark. */
export let view = viewInUrl();
let listener = () => {};

export const onView = (show) => (listener = show);

/** Changes the view. This adds a step to the browser's history, unless `how` is "replaceState". */
export function go(changes, how = "pushState") {
  view = { ...view, ...changes };
  const entries = Object.entries({ ...view, page: view.page > 1 ? view.page : null });
  const query = new URLSearchParams(entries.flatMap(([key, value]) => [value ?? []].flat().map((item) => [key, item])));
  history[how]("visited", "", `${location.pathname}${query.size ? "#" : ""}${query}`);
  listener();
}

function viewInUrl() {
  const query = new URLSearchParams(location.hash.slice(1));
  return {
    subset: query.get("subset"),
    where: query.getAll("where"),
    page: Math.min(Math.max(parseInt(query.get("page")) || 1, 1), MAX_PAGE),
    row: query.get("row"),
    marked: query.getAll("marked"),
  };
}

// Back and Forward change the view but keep the marks. A pasted link brings its own marks.
onpopstate = ({ state }) => go({ ...viewInUrl(), ...(state && { marked: view.marked }) }, "replaceState");
go({}, "replaceState");
