import { useEffect, useState } from 'preact/hooks';

const POLL_MS = 1000;
const READ_TIMEOUT_MS = 10_000;

/** Calls the API, with a POST if there is a body. Rejects with words fit to show. */
export async function request<Answer>(route: string, body?: object): Promise<Answer> {
  // A change has no time limit: invalidating a large pattern takes as long as it takes.
  const options = body
    ? { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }
    : { signal: AbortSignal.timeout(READ_TIMEOUT_MS) };
  // Not relative: fetch refuses an address that holds credentials, as the page's own may.
  const response = await fetch(`${location.origin}${location.pathname}api/${route}`, options).catch(() => {
    throw new Error('The worker that serves this page does not answer');
  });
  if (response.ok) return response.json();
  if (response.status === 401) throw new Error('The token is no longer accepted. Reload the page to log in');
  const failure = await response.json().catch(() => undefined);
  throw new Error(failure?.error?.message ?? `The server answered with status ${response.status}`);
}

export interface Polled<Answer> {
  /** The last answer, which outlasts a failure. */
  readonly answer?: Answer;
  readonly answeredAt?: Date;
  /** Why the last request failed, if it did. */
  readonly problem?: string;
}

/** Asks a route every second, for as long as the component is shown and `route` is defined. */
export function usePoll<Answer>(route: string | undefined): Polled<Answer> {
  const [polled, setPolled] = useState<Polled<Answer>>({});
  useEffect(() => {
    if (route === undefined) return;
    let timer: number | undefined;
    let ended = false;
    const poll = async (): Promise<void> => {
      try {
        // A forgotten tab must not keep Redis scanning.
        if (document.hidden) return;
        const answer = await request<Answer>(route);
        if (!ended) setPolled({ answer, answeredAt: new Date() });
      } catch (error) {
        if (!ended) setPolled((last) => ({ ...last, problem: (error as Error).message }));
      } finally {
        if (!ended) timer = window.setTimeout(poll, POLL_MS);
      }
    };
    void poll();
    return () => {
      ended = true;
      clearTimeout(timer);
      setPolled({});
    };
  }, [route]);
  return polled;
}
