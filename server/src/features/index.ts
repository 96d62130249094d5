import { emptyBooks } from './retention/books';
import type { Feature } from './feature';
import { exportsFeature } from './exports/feature';
import { recoveryFeature } from './recovery/feature';
import { retentionFeature } from './retention/feature';
import { timelineFeature } from './timeline/feature';
import { trackersFeature } from './trackers/feature';

export function features(): Feature[] {
  const books = emptyBooks();
  return [
    recoveryFeature(),
    timelineFeature(),
    retentionFeature(books),
    exportsFeature(books),
    trackersFeature(),
  ];
}
