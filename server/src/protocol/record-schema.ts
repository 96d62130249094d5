/** What a record can hold, read off the events' declarations. Nothing else reaches the ledger. */
import * as z from 'zod';
import type { Duty } from './approver';
import { events } from './events';

interface FieldDescription {
  /** A side part's fields are named after it: `protected.identifiers`. */
  field: string;
  class: string;
  /** What a key needs to read it. */
  duty: Duty;
  /** Reading it is a `reveal`, which is recorded, or is also only for a capture's `named_readers`. */
  shown: 'always' | 'reveal' | 'named_readers';
  /** It names a person, or may, or has a member that does. */
  personal: boolean;
}

const sides: Partial<Record<string, FieldDescription['shown']>> = {
  protected: 'reveal',
  diagnostic: 'reveal',
  capture: 'named_readers',
};

/** The records that the ledger writes for itself. */
const ledgerEvents = {
  genesis: ['store', 'org', 'origin', 'verifier_key'],
  erasure: ['class', 'ranges', 'policy_version', 'executor', 'erased_count', 'held_count'],
  signing_key_changed: ['by', 'reason', 'verifier_key', 'previous_verifier_key'],
  succession: [
    'by',
    'reason',
    'grants_ended',
    'fault',
    'previous_origin',
    'previous_size',
    'last_good_size',
    'kept_as',
    'carried',
  ],
  torn_tail: ['at_seq', 'bytes', 'sha256', 'file'],
};

type Shape = z.core.JSONSchema.JSONSchema;

function isPersonal(shape: unknown): boolean {
  if (typeof shape !== 'object' || shape === null) return false;
  return ('personal' in shape && shape.personal === true) || Object.values(shape).some(isPersonal);
}

function describe(field: string, mainClass: string, shape: Shape): FieldDescription[] {
  const shown = sides[field];
  if (!shown)
    return [{ field, class: mainClass, duty: 'audit', shown: 'always', personal: isPersonal(shape) }];
  const names = (shape.propertyNames as Shape | undefined)?.enum ?? [];
  const members = shape.properties ?? Object.fromEntries(names.map((name) => [String(name), shape]));
  return Object.entries(members).map(([name, member]) => ({
    field: `${field}.${name}`,
    class: field,
    duty: 'audit',
    shown,
    personal: isPersonal(member),
  }));
}

export const recordKinds = [...Object.keys(events), ...Object.keys(ledgerEvents)];

/** Undefined for a kind that this release does not know. */
export function fieldsOf(kind: string): FieldDescription[] | undefined {
  if (Object.hasOwn(ledgerEvents, kind)) {
    return ledgerEvents[kind as keyof typeof ledgerEvents].flatMap((field) =>
      describe(field, 'governance', { personal: field === 'by' || field === 'executor' }),
    );
  }
  if (!Object.hasOwn(events, kind)) return undefined;
  const { class: mainClass, fields } = events[kind as keyof typeof events];
  const { properties = {} } = z.toJSONSchema(fields, { unrepresentable: 'any' });
  return Object.entries(properties).flatMap(([field, shape]) => describe(field, mainClass, shape as Shape));
}

export function recordSchema(): { kind: string; class: string; fields: FieldDescription[] }[] {
  return [
    ...Object.entries(events).map(([kind, event]) => ({ kind, class: event.class })),
    ...Object.keys(ledgerEvents).map((kind) => ({ kind, class: 'governance' })),
  ].map((head) => ({ ...head, fields: fieldsOf(head.kind) ?? [] }));
}
