import { SEED } from './seed.js';

export interface Database {
  query<Row>(sql: string, values?: unknown[]): Promise<Row[]>;
  close(): Promise<void>;
}

/** PostgreSQL at `url`, or without one an embedded PostgreSQL in this process's memory. */
export function openDatabase(url?: string): Promise<Database> {
  return url ? openServer(url) : openEmbedded();
}

async function openServer(url: string): Promise<Database> {
  const { Pool } = await import('pg');
  const pool = new Pool({ connectionString: url, connectionTimeoutMillis: 5000, statement_timeout: 15_000 });
  // The pool replaces an idle connection that breaks, but an unheard error would end the process.
  pool.on('error', (error) => console.error(`An idle database connection broke: ${error.message}`));
  await pool.query(SEED);
  return {
    query: async (sql, values) => (await pool.query(sql, values)).rows,
    close: () => pool.end(),
  };
}

async function openEmbedded(): Promise<Database> {
  const { PGlite } = await import('@electric-sql/pglite');
  const embedded = await PGlite.create();
  await embedded.exec(SEED);
  return {
    query: async <Row>(sql: string, values?: unknown[]) => (await embedded.query<Row>(sql, values)).rows,
    close: () => embedded.close(),
  };
}
