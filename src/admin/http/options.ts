import type { IncomingMessage } from 'node:http';
import { z } from 'zod';
import { callback } from '../../options.js';

export interface AdminOptions {
  /** Admits a request that carries it, as a Bearer token or as the password of any user name. */
  token?: string | undefined;
  /** Your own check, such as of a session. It admits a request by returning `true`, and is not asked about one with the token. */
  authorize?(request: IncomingMessage): boolean | Promise<boolean>;
  /** Refuses every change, Bull Board's too. */
  readOnly?: boolean | undefined;
  /** Starts every route, such as `/admin/cache`. */
  basePath?: string | undefined;
}

export interface ServeOptions extends AdminOptions {
  /** Default `127.0.0.1`. */
  host?: string | undefined;
  /** Default 3030. `0` takes any free port. */
  port?: number | undefined;
}

export const adminOptions = z.strictObject({
  token: z
    .string()
    .regex(/^[!-~]+$/, 'must be printable ASCII, without spaces or line breaks')
    .optional(),
  authorize: callback<(request: IncomingMessage) => unknown>().optional(),
  readOnly: z.boolean().default(false),
  basePath: z
    .string()
    .regex(/^(\/[\w-][\w.-]*)*\/?$/, 'must be a path such as /admin/cache')
    .transform((path) => path.replace(/\/$/, ''))
    .default(''),
});

// Mounted routes cannot know who reaches them: behind a proxy, the whole internet comes from loopback.
export const mountOptions = adminOptions.refine(
  ({ token, authorize }) => token !== undefined || authorize !== undefined,
  'give it a token, or an authorize(request) of your own. Without one, whoever reaches your server could read and invalidate every value',
);

export const serveOptions = adminOptions.extend({
  host: z.string().min(1).default('127.0.0.1'),
  port: z.int().min(0).max(65_535).default(3030),
});

export type AdminSettings = z.output<typeof adminOptions>;
