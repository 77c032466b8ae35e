// What the address asks for. Names go in the fragment, where slashes and dots mean nothing.
// Searches and filters go in the query, which links within the page leave alone.

export const linkTo = (name) => `#${new URLSearchParams({ stream: name })}`;
export const linkToHistory = (name) => `#${new URLSearchParams({ history: name })}`;

/** The fragment's first key names a view, and its value any stream that the view is about. */
export function route() {
  const [[view, name] = []] = new URLSearchParams(location.hash.slice(1));
  return { view, name: name || null };
}

/** Give the address a link's fragment, without a step in the browser's history. */
export const pin = (link) => history.replaceState(null, "", link);

const filters = new URLSearchParams(location.search);

export const filter = (key) => filters.get(key) ?? "";

export function setFilter(key, value) {
  if (value) filters.set(key, value);
  else filters.delete(key);
  keepFilters();
}

/** Write the filters into the address, where going back may have brought older ones. */
export function keepFilters() {
  const query = filters.size ? `?${filters}` : "";
  if (query !== location.search) pin((query || location.pathname) + location.hash);
}
