/** Calls the API, with a POST if there is a body. Rejects with words fit to show. */
export async function request<Answer>(route: string, body?: object): Promise<Answer> {
  const post = {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  };
  // Not relative: fetch refuses an address that holds credentials, as the page's own may.
  const url = `${location.origin}${location.pathname}api/${route}`;
  const response = await fetch(url, { ...(body && post), signal: AbortSignal.timeout(10_000) }).catch(() => {
    throw new Error('The worker that serves this page does not answer');
  });
  if (response.ok) return response.json();
  const failure = await response.json().catch(() => undefined);
  throw new Error(failure?.error?.message ?? `The server answered with status ${response.status}`);
}
