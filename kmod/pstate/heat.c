// SPDX-License-Identifier: GPL-2.0
/*
 * The temperature, from one thermal zone. The thermal core gives out no reference
 * to a zone and no notice of its removal, so we find it by name for each reading
 * and keep no pointer. Ladders share a reading, since a sensor can be slow.
 */
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/thermal.h>

#include "pstate/ladder.h"

#define READING_LASTS (HZ / 20)
#define ABSENCE_LASTS (2 * HZ)

static DEFINE_MUTEX(heat_lock);
static char zone_name[THERMAL_NAME_LENGTH] = "x86_pkg_temp"; /* heat_lock */
static int reading = GMP_PSTATE_NO_TEMP;		     /* written under heat_lock */
static u64 expires; /* written under heat_lock: in jiffies */

void gmp_heat_set_zone(const char *name)
{
	mutex_lock(&heat_lock);
	strscpy(zone_name, name, sizeof(zone_name));
	WRITE_ONCE(expires, 0);
	mutex_unlock(&heat_lock);
}

static int zone_set(const char *value, const struct kernel_param *kp)
{
	char *name, *copy = kstrdup(value, GFP_KERNEL);
	int err = 0;

	if (!copy)
		return -ENOMEM;
	name = strim(copy);
	if (strlen(name) < sizeof(zone_name))
		gmp_heat_set_zone(name);
	else
		err = -ENAMETOOLONG;
	kfree(copy);
	return err;
}

static int zone_get(char *buf, const struct kernel_param *kp)
{
	char zone[THERMAL_NAME_LENGTH];

	gmp_heat_get_zone(zone);
	return sysfs_emit(buf, "%s\n", zone);
}

static const struct kernel_param_ops zone_ops = { .set = zone_set, .get = zone_get };
module_param_cb(thermal_zone, &zone_ops, NULL, 0644);
MODULE_PARM_DESC(thermal_zone, "Type of the thermal zone that caps P-states; empty for none");

/* @zone has room for THERMAL_NAME_LENGTH bytes. */
void gmp_heat_get_zone(char *zone)
{
	mutex_lock(&heat_lock);
	strscpy(zone, zone_name, sizeof(zone_name));
	mutex_unlock(&heat_lock);
}

static bool expired(void)
{
	return time_is_before_eq_jiffies64(READ_ONCE(expires));
}

/* False if gmp_heat_read() is sure to have nothing to say. Any context. */
bool gmp_heat_has_zone(void)
{
	return READ_ONCE(reading) != GMP_PSTATE_NO_TEMP || expired();
}

/* Millidegrees Celsius, or GMP_PSTATE_NO_TEMP. May sleep. */
int gmp_heat_read(void)
{
	struct thermal_zone_device *zone;
	int temp;

	mutex_lock(&heat_lock);
	temp = reading;
	if (expired()) {
		zone = thermal_zone_get_zone_by_name(zone_name);
		if (IS_ERR(zone))
			temp = GMP_PSTATE_NO_TEMP;
		else if (thermal_zone_get_temp(zone, &temp))
			temp = reading; /* a sensor that misses a beat has not cooled down */
		WRITE_ONCE(reading, temp);
		WRITE_ONCE(expires,
			   get_jiffies_64() + (IS_ERR(zone) ? ABSENCE_LASTS : READING_LASTS));
	}
	mutex_unlock(&heat_lock);
	return temp;
}
