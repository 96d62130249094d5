import type { Entry, Projection } from '../../store/ledger';
import { MapProjection } from '../map-projection';
import { eventOf } from '../recorder';
import { CurfewError } from '../../protocol/errors';
import type { Role, Subject } from '../../protocol/subject';
import type { Settings } from './settings';

export const systemPrefix = 'system:';
export const oidcPrefix = 'oidc:';

export function disabledError(subject: string): CurfewError {
  return new CurfewError('not_permitted', `${subject} is disabled.`, 'An approver can enable it again.');
}

/** Roles, and who has them. */
export class Subjects extends MapProjection implements Projection {
  readonly name = 'subjects/2';
  readonly takes = ['role_saved', 'role_removed', 'subject_saved'] as const;
  readonly forgetsErased = true;
  private readonly roles = this.savedMap<Role>();
  private readonly subjects = this.savedMap<Subject>();

  constructor(private readonly settings: Settings) {
    super();
  }

  get(name: string): Subject {
    return this.subjects.get(name) ?? { name, disabled: false };
  }

  list(): { roles: Role[]; subjects: Subject[] } {
    return { roles: [...this.roles.values()], subjects: [...this.subjects.values()] };
  }

  requireRole(name: string): Role {
    const role = this.roles.get(name);
    if (!role) throw new CurfewError('not_found', `There is no role named ${name}.`, 'See: curfew role list');
    return role;
  }

  /** Undefined means no limit, which only the store's person has, and only until they are given roles. */
  rolesOf(name: string): Role[] | undefined {
    const { roles = this.defaultRoles(name), disabled } = this.get(name);
    return disabled ? [] : roles?.flatMap((role) => this.roles.get(role) ?? []);
  }

  apply(entry: Entry): void {
    const event = eventOf(entry, this.takes);
    if (event.kind === 'role_saved') this.roles.set(event.role.name, event.role);
    else if (event.kind === 'role_removed') this.roles.delete(event.name);
    else if (event.kind === 'subject_saved') {
      this.subjects.set(event.subject, { name: event.subject, roles: event.roles, disabled: event.disabled });
    }
  }

  private defaultRoles(name: string): string[] | undefined {
    if (name === this.settings.person) return undefined;
    return name.startsWith(oidcPrefix) ? (this.settings.issuer?.roles ?? []) : [];
  }
}
