import type { IncomingHttpHeaders } from 'node:http';

// Any port: a tunnel or a port-forward may listen on another one than we do.
const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;

/**
 * Why a request must be refused, if it must. Loopback alone is no protection from a web page open in
 * the operator's browser: it can post here, and can read too by pointing its own name at 127.0.0.1.
 */
export function refusalOf(method: string, { host = '', origin }: IncomingHttpHeaders): string | undefined {
  if (!LOOPBACK_HOST.test(host)) return 'Unknown Host. Open this page as localhost or 127.0.0.1.';
  const changes = method !== 'GET' && method !== 'HEAD';
  if (changes && origin !== undefined && origin !== `http://${host}`) {
    return 'Changes are accepted only from the pages of this server.';
  }
  return undefined;
}
