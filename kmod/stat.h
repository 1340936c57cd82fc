/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GMP_STAT_H
#define GMP_STAT_H

#include <linux/proc_fs.h>

int gmp_stat_init(struct proc_dir_entry *dir);
void gmp_stat_exit(void);

#endif
