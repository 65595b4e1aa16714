import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import basicAuth from 'basic-auth';

export interface Rules {
  readonly token?: string | undefined;
  readonly readOnly: boolean;
}

export interface Visit {
  readonly method: string;
  readonly headers: IncomingHttpHeaders;
  /** The client's, and those that the server is known to listen on. */
  readonly addresses: readonly (string | undefined)[];
}

export interface Refusal {
  readonly status: 401 | 403;
  readonly code: 'UNAUTHORIZED' | 'TOKEN_NOT_SET' | 'FOREIGN_HOST' | 'FOREIGN_ORIGIN' | 'READ_ONLY';
  readonly message: string;
}

// Any port: a tunnel or a port-forward may listen on another one than we do.
const LOOPBACK_HOST = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?$/i;
const LOOPBACK_ADDRESS = /^((::ffff:)?127\.|::1$)/;

export function isLoopback(address: string | undefined): boolean {
  return LOOPBACK_ADDRESS.test(address ?? '');
}

/** Why a request for anything but health or metrics must be refused, if it must. */
export function refusalOf({ token, readOnly }: Rules, visit: Visit): Refusal | undefined {
  const { method, headers, addresses } = visit;
  if (token === undefined) {
    // A proxy on this host makes the whole network look like loopback.
    const proxied = headers.forwarded !== undefined || headers['x-forwarded-for'] !== undefined;
    if (proxied || !addresses.every(isLoopback)) {
      return forbidden(
        'TOKEN_NOT_SET',
        'Beyond loopback only health and metrics answer. Give the server a token (FOREWARM_ADMIN_TOKEN)',
      );
    }
    // A web page can point its own name at 127.0.0.1, and is then of our origin to the browser.
    if (!LOOPBACK_HOST.test(headers.host ?? '')) {
      return forbidden('FOREIGN_HOST', 'Unknown Host. Open this page as localhost or 127.0.0.1');
    }
  } else if (!timingSafeEqual(digest(token), digest(offeredToken(headers.authorization ?? '')))) {
    const message = 'Send the admin token as a Bearer token, or as the password of any user name';
    return { status: 401, code: 'UNAUTHORIZED', message };
  }

  const changes = method !== 'GET' && method !== 'HEAD';
  // Reads too, since one can start a load. A link from a dashboard or an alert still has to work.
  const followsLink = !changes && headers['sec-fetch-dest'] === 'document';
  if (isForeign(headers) && !followsLink) {
    return forbidden('FOREIGN_ORIGIN', 'Browsers may call this server only from its own pages');
  }
  return changes && readOnly ? forbidden('READ_ONLY', 'This server is read-only') : undefined;
}

function isForeign({ host = '', origin, 'sec-fetch-site': site }: IncomingHttpHeaders): boolean {
  // The browser's own verdict holds behind a proxy that rewrites Host. Pages cannot forge it.
  if (site !== undefined) return site !== 'same-origin' && site !== 'none';
  // Either scheme, since a proxy may have ended TLS.
  return origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`;
}

function offeredToken(authorization: string): string {
  return /^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? basicAuth.parse(authorization)?.pass ?? '';
}

/** Equal lengths, so that the comparison does not tell the token's. */
function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

function forbidden(code: Refusal['code'], message: string): Refusal {
  return { status: 403, code, message };
}
