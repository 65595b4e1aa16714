import type { Database } from '../../jobs/database.js';
import type { Showing } from '../../jobs/keys.js';
import { listShowing } from '../../jobs/queries.js';

/** The one list that every user asks for. */
export function filmsNowShowing(db: Database): Promise<Showing[]> {
  return listShowing(db, 'north');
}
