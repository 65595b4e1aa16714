import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { parse as parseBasic } from 'basic-auth';
import type { Failure } from './failures.js';
import type { AdminSettings } from './options.js';

type Rules = Omit<AdminSettings, 'basePath'>;

// Any port: a tunnel or a port-forward may listen on another one than we do.
const LOOPBACK_HOST = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?$/i;
const LOOPBACK_ADDRESS = /^((::ffff:)?127\.|::1$)/;
const PROXY_HEADER = /^(forwarded|via|x-real-ip|x-forwarded-.+)$/;

export function isLoopback(address: string | undefined): boolean {
  return LOOPBACK_ADDRESS.test(address ?? '');
}

export function hasCredentials({ token, authorize }: Rules): boolean {
  return token !== undefined || authorize !== undefined;
}

/** Why a request must be refused, if it must. `listening` are the server's own addresses. */
export async function refusalOf(
  rules: Rules,
  request: IncomingMessage,
  listening: readonly string[],
): Promise<Failure | undefined> {
  const stranger = hasCredentials(rules)
    ? await checkCredentials(rules, request)
    : checkLocal(request, listening);
  return stranger ?? checkAction(rules, request);
}

async function checkCredentials(
  { token, authorize }: Rules,
  request: IncomingMessage,
): Promise<Failure | undefined> {
  const offered = offeredToken(request.headers.authorization ?? '');
  if (token !== undefined && timingSafeEqual(digest(token), digest(offered))) return undefined;
  // Only `true`: a check that returns an error or a response by mistake must not admit everyone.
  if ((await authorize?.(request)) === true) return undefined;
  if (token === undefined) return forbidden('FORBIDDEN', 'The application did not authorize this request');
  const message = 'Send the admin token as a Bearer token, or as the password of any user name';
  return { status: 401, code: 'UNAUTHORIZED', message };
}

function checkLocal(request: IncomingMessage, listening: readonly string[]): Failure | undefined {
  if (isProxied(request) || ![request.socket.remoteAddress, ...listening].every(isLoopback)) {
    return forbidden(
      'TOKEN_NOT_SET',
      'Beyond loopback, or behind a proxy, only health and metrics answer. Give the server a token (FOREWARM_ADMIN_TOKEN)',
    );
  }
  // A web page can point its own name at 127.0.0.1, and is then of our origin to the browser.
  if (LOOPBACK_HOST.test(request.headers.host ?? '')) return undefined;
  return forbidden('FOREIGN_HOST', 'Unknown Host. Open this page as localhost or 127.0.0.1');
}

/** A proxy on this host makes the whole network look like loopback. */
function isProxied({ headers, httpVersion }: IncomingMessage): boolean {
  // A plain proxy_pass adds no header, but nginx has long spoken HTTP/1.0 there, and browsers never do.
  return httpVersion === '1.0' || Object.keys(headers).some((name) => PROXY_HEADER.test(name));
}

function checkAction({ readOnly }: Rules, { method, headers }: IncomingMessage): Failure | undefined {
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
  return /^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? parseBasic(authorization)?.pass ?? '';
}

/** Equal lengths, so that the comparison does not tell the token's. */
function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

function forbidden(code: string, message: string): Failure {
  return { status: 403, code, message };
}
