import type { TrackerKind } from '../protocol/schema';
import { github } from './github';
import { gitlab } from './gitlab';
import { jira } from './jira';
import { linear } from './linear';
import { pagerduty } from './pagerduty';
import type { Vendor } from './vendor';

export const vendors: Partial<Record<TrackerKind, Vendor>> = { github, gitlab, jira, linear, pagerduty };
