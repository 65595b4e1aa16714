export { type Admin, createAdmin } from './admin/http/mount.js';
export type { AdminOptions, ServeOptions } from './admin/http/options.js';
export { type AdminServer, serveAdmin } from './admin/http/serve.js';
