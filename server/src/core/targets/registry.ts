import type { Entry, Projection } from '../../store/ledger';
import { MapProjection } from '../map-projection';
import { eventOf } from '../recorder';
import { CurfewError } from '../../protocol/errors';
import type { Preset } from '../../protocol/preset';
import { digestOf } from '../../protocol/signing';
import type { Target, TargetView } from '../../protocol/target';
import type { Terms } from '../../protocol/terms';
import { channelOf, type Channels } from '../channel';
import { builtInPresets, type Catalog, presetsFor, underMatcher } from '../rules';

export interface SavedCredential {
  target: string;
  subject: string;
  kinds: string[];
  /** The vault's entry. */
  secret: string;
}

export function credentialName({ target, subject }: Pick<SavedCredential, 'target' | 'subject'>): string {
  return `${target}/${subject}`;
}

/** Covers all that a card says of a target except its marks, which apply to live grants at once and end none. */
export function targetDigest({ endpoint, environment, account, no_posix_shell }: Target): string {
  return digestOf({ endpoint, environment, account, no_posix_shell });
}

/** The targets, presets and credentials that approvers have set. */
export class Registry extends MapProjection implements Projection, Catalog {
  readonly name = 'registry/2';
  readonly takes = [
    'target_saved',
    'target_removed',
    'credential_saved',
    'credential_removed',
    'preset_saved',
    'preset_removed',
  ] as const;
  readonly forgetsErased = true;
  private readonly current = this.savedMap<Target>();
  private readonly custom = this.savedMap<Preset>();
  private readonly saved = this.savedMap<SavedCredential>();
  /** Every version by name and digest, so that an ended grant can still be shown and probed. */
  private readonly targetVersions = this.savedMap<Target>();
  private readonly presetVersions = this.savedMap<Preset>();
  private readonly builtIn: Preset[];

  constructor(readonly channels: Channels) {
    super();
    this.builtIn = builtInPresets(channels);
  }

  target(name: string): Target | undefined {
    return this.current.get(name);
  }

  targets(): Target[] {
    return [...this.current.values()];
  }

  requireTarget(name: string): Target {
    const target = this.current.get(name);
    if (!target)
      throw new CurfewError('not_found', `There is no target named ${name}.`, 'See: curfew target list');
    return target;
  }

  /** An approver's preset comes first: it can have a built-in one's name only if it is older than that one. */
  preset(name: string): Preset | undefined {
    return this.custom.get(name) ?? this.builtIn.find((preset) => preset.name === name);
  }

  presets(): Preset[] {
    return [...this.builtIn.filter(({ name }) => !this.custom.has(name)), ...this.custom.values()];
  }

  isCustom(preset: string): boolean {
    return this.custom.has(preset);
  }

  credential(target: string, subject: string): SavedCredential | undefined {
    return this.saved.get(credentialName({ target, subject }));
  }

  credentials(): SavedCredential[] {
    return [...this.saved.values()];
  }

  view(target: Target): TargetView {
    const { endpoint, ...rest } = target;
    const presets = presetsFor(target, this.presets(), this.channels);
    const channel = channelOf(target, this.channels);
    const { harmlessAction: harmless_action } = channel.matcher;
    const name = channel.name as TargetView['channel'];
    const via = channel.via?.(endpoint) ?? [];
    const route = { address: channel.address(endpoint), ...(via.length > 0 && { via }) };
    return { ...rest, channel: name, ...route, harmless_action, presets };
  }

  /** The targets and presets that these terms rely on, with each target's latest marks. */
  catalogFor(terms: Terms): Catalog {
    const keys = new Map(terms.targets.map((pin) => [pin.name, versionKey(pin)]));
    return {
      channels: this.channels,
      matcher: terms.matcher ?? 1,
      targets: () =>
        [...keys.values()]
          .map((key) => this.targetVersions.get(key))
          .filter((target) => target !== undefined),
      target: (name) => this.targetVersions.get(keys.get(name) ?? ''),
      preset: (name) => {
        const pin = terms.presets.find((preset) => preset.name === name);
        return (
          (pin && this.presetVersions.get(versionKey(pin))) ?? underMatcher(this, terms.matcher).preset(name)
        );
      },
    };
  }

  apply(entry: Entry): void {
    const event = eventOf(entry, this.takes);
    switch (event.kind) {
      case 'target_saved': {
        const { definition, target: name } = event;
        const before = this.current.get(name);
        // A credential was given for one place, and must not follow the name to another.
        if (before && digestOf(before.endpoint) !== digestOf(definition.endpoint)) this.dropCredentials(name);
        this.current.set(name, definition);
        this.targetVersions.set(versionKey({ name, digest: targetDigest(definition) }), definition);
        break;
      }
      case 'target_removed':
        this.current.delete(event.target);
        this.dropCredentials(event.target);
        break;
      case 'credential_saved': {
        const { target, subject, kinds, secret } = event;
        this.saved.set(credentialName(event), { target, subject, kinds, secret });
        break;
      }
      case 'credential_removed':
        this.saved.delete(credentialName(event));
        break;
      case 'preset_saved':
        this.custom.set(event.preset, event.definition);
        this.presetVersions.set(
          versionKey({ name: event.preset, digest: digestOf(event.definition) }),
          event.definition,
        );
        break;
      case 'preset_removed':
        this.custom.delete(event.preset);
        break;
    }
  }

  private dropCredentials(target: string): void {
    for (const [name, credential] of this.saved) if (credential.target === target) this.saved.delete(name);
  }
}

function versionKey({ name, digest }: { name: string; digest: string }): string {
  return `${name}@${digest}`;
}
