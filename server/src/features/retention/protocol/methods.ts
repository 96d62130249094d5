import * as z from 'zod';
import { Count, Id, Label, method, Prose, Time } from '../../../protocol/declare';
import { captureMethods, Future } from './capture-methods';
import {
  DeletionState,
  Duration,
  HoldView,
  DeletionPass,
  PolicyChange,
  PolicyView,
  Selector,
} from './schema';

const warnings = z.array(z.string());

export const policyMethods = {
  'retention/show': method(
    'approver',
    {},
    z.object({
      policy: PolicyView,
      deletion: DeletionState,
      warnings,
      /** Those in force. A broker of the first release leaves it out. */
      holds: z.array(HoldView).optional(),
      last_backup: z.object({ by: z.string(), at: Time }).optional(),
    }),
  ),
  /** The period is the longer of an investigation (detection, triage, gathering) and the obligation, plus the margin. */
  'retention/plan': method(
    'approver',
    {
      detection: Duration,
      triage: Duration,
      gathering: Duration,
      obligation: Duration.optional(),
      margin: Duration.optional(),
    },
    z.object({ investigation: Duration, period: Duration, policy_version: Count, warnings }),
  ),
  /** Makes the policy's next version. */
  'retention/set': method(
    'retain',
    { ...PolicyChange.shape, reason: Prose.optional() },
    z.object({ policy: PolicyView, warnings }),
  ),
  /** One pass of deletion. `trust_clock` confirms that the wall clock is right, however it has jumped. */
  'retention/run': method(
    'retain',
    { dry_run: z.boolean().optional(), trust_clock: z.boolean().optional() },
    DeletionPass.extend({ dry_run: z.boolean() }),
  ),
  /** Lets erasure go on after a succession. The lists must be the cases on hold and the enrolled keys' ids. */
  'retention/resume': method('retain', { holds: z.array(Label), keys: z.array(Id) }, DeletionState),
};

export const holdMethods = {
  /** An empty selector holds everything. `records` counts what the case's hold covers so far. */
  'hold/place': method(
    'retain',
    { case: Label, selector: Selector, authority: Prose, review: Future },
    HoldView.extend({ records: Count }),
  ),
  'hold/review': method('retain', { case: Label, review: Future, note: Prose.optional() }, HoldView),
  'hold/release': method('retain', { case: Label, reason: Prose }, HoldView),
  /** Those in force, or with `all` the released ones too. Oldest first. */
  'hold/list': method('approver', { all: z.boolean().optional() }, z.object({ holds: z.array(HoldView) })),
};

export const correctionMethods = {
  /** `field` is a name from the schema, such as `task` or `protected.identifiers`. Gives the new record. */
  'log/correct': method(
    'retain',
    { seq: Count, field: Label, reading: Prose, reason: Prose },
    z.object({ seq: Count, time: Time }),
  ),
};

export const retentionMethods = { ...policyMethods, ...holdMethods, ...correctionMethods, ...captureMethods };
