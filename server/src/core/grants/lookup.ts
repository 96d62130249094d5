import type { Context } from '../state';
import type { Grant } from './grant';

/** Any grant that the ledger knows, whether or not it is in memory. */
export function findGrant({ state }: Context, id: string): Promise<Grant | undefined> {
  return Promise.resolve(state.grants.get(id));
}
