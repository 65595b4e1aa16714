import { z } from 'zod';

export interface AdminOptions {
  /** Required of all but health and metrics. Without one, the rest is served on loopback only. */
  token?: string | undefined;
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
  readOnly: z.boolean().default(false),
  basePath: z
    .string()
    .regex(/^(\/[\w-][\w.-]*)*\/?$/, 'must be a path such as /admin/cache')
    .transform((path) => path.replace(/\/$/, ''))
    .default(''),
});

export const serveOptions = adminOptions.extend({
  host: z.string().min(1).default('127.0.0.1'),
  port: z.int().min(0).max(65_535).default(3030),
});

export type AdminSettings = z.output<typeof adminOptions>;
