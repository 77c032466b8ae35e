// What the address asks for. Names go in the fragment, where slashes and dots mean nothing.

export const linkTo = (name) => `#${new URLSearchParams({ stream: name })}`;

export function route() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  return { stream: fragment.get("stream"), history: fragment.has("history") };
}
