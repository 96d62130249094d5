import type { Endings } from '../../core/grants/endings';
import type { Context } from '../../core/state';
import type { Secrets } from '../../platform/secrets';
import type { SavedTracker, TrackerBook } from './book';
import type { TrackerSecrets } from './definition';
import type { Outages } from './outages';

/** What the parts of this folder work with. */
export interface TrackerContext extends Pick<Context, 'state' | 'clock' | 'recorder' | 'report'> {
  book: TrackerBook;
  outages: Outages;
  vault: Secrets;
  endings: Endings;
  /** Tells the editors that something which they show has changed. */
  changed: () => void;
}

export function secretsOf({ secret }: SavedTracker, vault: Secrets): TrackerSecrets | undefined {
  const text = vault.get(secret);
  return text === undefined ? undefined : (JSON.parse(text) as TrackerSecrets);
}
